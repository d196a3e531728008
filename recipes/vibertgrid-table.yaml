# A field extractor from your own photos or PDFs and a table of their values. OCR reads the text.
# Give model.date_order=dmy or mdy, or a date such as 03/04/18 gets no typed value.
task: kie
model:
  name: vibertgrid
data:
  name: table                   # give data.root=PATH: the table, or its folder
  images: null                  # the files' folder, if they are not beside or below the table
train:
  epochs: 16
  max_steps: 3000               # caps the time on a larger set
  batch_size: 2
  warmup: 0.05
  clip_norm: 1.0
  eval_after: 0.8               # on ten pages, a half-trained model can win by luck
  metric: f1_by_value
