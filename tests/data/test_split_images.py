import pytest
from PIL import Image

import vltk
from vltk.data.splits import inspect_images


def test_multi_page_file_is_unreadable_only_for_single_page_tasks():
    page = Image.new("RGB", (20, 20))
    page.save("a.tiff", save_all=True, append_images=[page])
    samples = [vltk.Sample(image="a.tiff")]
    assert inspect_images(samples, "train", "kie")[0].digest is not None
    with pytest.raises(vltk.VltkError, match=r"a\.tiff has 2 pages"):
        inspect_images(samples, "train", "caption")
