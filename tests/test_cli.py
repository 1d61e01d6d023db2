import json
import shutil
import subprocess
import sys

import av
import numpy as np
import pytest
from conftest import PICTURE, ROOT, cli, run
from PIL import Image

import ocl_nb
from ocl_nb.datasets.readers.tfrecords import _protobuf


def test_help_and_models_load_no_torch():
    script = (
        "import sys; from ocl_nb.cli.commands import main;"
        "main(['--help'], standalone_mode=False); main(['models'], standalone_mode=False);"
        "assert 'torch' not in sys.modules"
    )
    output = subprocess.check_output([sys.executable, "-c", script], text=True, cwd=ROOT)
    assert "slotaug-clevr" in output and "slotaug-tetrominoes" in output


def test_editing_imports_no_library_that_it_does_not_use(tmp_path):
    script = (
        "import sys; from ocl_nb.cli.commands import main;"
        "main(sys.argv[1:], standalone_mode=False);"
        "assert not {'matplotlib', 'sklearn', 'ipywidgets', 'huggingface_hub'} & {*sys.modules}"
    )
    arguments = "edit", PICTURE, "--at", "127,129", "--hue", "90", "-o", tmp_path / "out.png"
    subprocess.run([sys.executable, "-c", script, *arguments], check=True, cwd=ROOT)


def test_training_needs_no_notebook_library(tmp_path):
    script = (
        "import sys; sys.modules.update(nbdev=None, ipywidgets=None, IPython=None);"
        "sys.modules.update(av=None, h5py=None, pycocotools=None, tensorboard=None);"
        "from ocl_nb.cli.commands import main;"
        "main(['train', 'slotaug-tetrominoes', '--steps', '1', '-o', sys.argv[1]])"
    )
    command = [sys.executable, "-c", script, tmp_path]
    done = subprocess.run(command, check=True, cwd=ROOT, capture_output=True, text=True)
    assert "leaked" not in done.stderr  # as Triton says at exit, where torch comes with it
    names = {path.name for path in tmp_path.iterdir()}
    assert names == {
        "checkpoint.safetensors",
        "run.json",
        "curves.png",
        "curves.csv",
        "validation.png",
    }


def test_edit_is_the_python_edit(tmp_path, scene):
    out = tmp_path / "new folder" / "out.png"
    options = "--at", "127,129", "--move", "-40,15", "--scale", "1.3", "--hue", "-120"
    assert run("edit", PICTURE, *options, "-o", out).exit_code == 0
    expected = scene.edit((127, 129), move=(-40, 15), scale=1.3, hue=-120).render()
    assert np.array_equal(Image.open(out), expected)


def test_remove_several(tmp_path, scene):
    out = tmp_path / "out.png"
    run("edit", PICTURE, "--at", "127,129", "--at", "244,95", "--remove", "-o", out)
    assert np.array_equal(Image.open(out), scene.remove([(127, 129), (244, 95)]).render())


def test_segment_keeps_going_and_keeps_names_apart(tmp_path, scene):
    (tmp_path / "other").mkdir()
    twin = shutil.copy(PICTURE.with_name("002.png"), tmp_path / "other" / "000.png")
    result = run("segment", PICTURE, tmp_path / "missing.png", twin, "-o", tmp_path / "out")
    assert result.exit_code == 1 and "missing.png" in result.stderr

    first, second = (
        json.loads((tmp_path / "out" / f"{n}.json").read_text()) for n in ("000", "000-2")
    )
    assert (first["picture"], second["picture"]) == ("000.png", "000.png")
    assert np.array_equal(Image.open(tmp_path / "out" / "000_labels.png"), scene.labels)
    assert [thing["area"] for thing in first["objects"]] == [thing.area for thing in scene.objects]


def test_evaluate_prints_json():
    scores = json.loads(run("evaluate", "slotaug-clevr", "--data", PICTURE.parent, "--json").stdout)
    assert list(scores) == ["pictures", "ari", "fg_ari", "miou", "mbo", "recall", "boundf", "mse"]
    assert scores["pictures"] == 4 and scores["miou"] > 0.95


@pytest.fixture
def bad_files(tmp_path):
    (tmp_path / "text.png").write_text("not a picture")
    (tmp_path / "cut.png").write_bytes(PICTURE.read_bytes()[:5000])
    (tmp_path / "empty").mkdir()
    Image.fromarray(np.full((8, 8), np.nan, np.float32)).save(tmp_path / "nan.tiff")
    shutil.copy(PICTURE, tmp_path / "good.png")
    return tmp_path


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("edit gone.png --at 1,1 -o out.png", "gone.png: No such file"),
        ("edit text.png --at 1,1 -o out.png", "text.png: it is not a picture"),
        ("edit cut.png --at 1,1 -o out.png", "cut.png: image file is truncated"),
        ("edit empty --at 1,1 -o out.png", "empty: Is a directory"),
        ("edit nan.tiff --at 1,1 -o out.png", "nan.tiff has NaN"),
        ("edit good.png --at 10,230 -o out.png", "no object at (10, 230)"),
        ("edit good.png --at 900,5 -o out.png", "outside the 320x240 picture"),
        ("edit good.png --at nan,5 -o out.png", "finite"),
        ("edit good.png --at 127,129 --scale 0 -o out.png", "scale must be above zero"),
        ("edit good.png --at 127,129 -o out.txt", "must end in .png"),
        ("edit good.png --at 127,129 -o good.png/out.png", "Cannot write"),
        ("edit good.png --at 127,129 --model nope -o out.png", "no model 'nope'"),
        ("edit good.png --at 127,129 --model empty -o out.png", "no model 'empty'"),
        ("evaluate slotaug-clevr --data empty", "no pictures in empty"),
        ("evaluate slotaug-clevr --data good.png", "neither a folder"),
        ("train nope -o out", "no recipe 'nope'"),
        ("train slotaug-clevr -o out --data nope", "nope is not a folder"),
        ("train slotaug-clevr -o .", "neither a run nor an empty folder"),
    ],
)
def test_bad_input_gets_one_sentence(bad_files, monkeypatch, command, cause):
    monkeypatch.chdir(bad_files)
    result = run(*command.split())
    assert result.exit_code == 1 and cause in result.stderr
    assert len(result.stderr.splitlines()) == 1 and not list(bad_files.glob("out*"))


def test_a_real_process_exits_with_the_error():
    result = cli("edit", PICTURE, "--at", "12", "-o", "unused.png")
    assert result.returncode == 2 and "two numbers with a comma" in result.stderr


def test_a_later_command_keeps_an_earlier_pictures_output(tmp_path):
    twin = shutil.copy(PICTURE.with_name("002.png"), tmp_path / "000.jpg")
    for picture in (PICTURE, twin, PICTURE):
        run("segment", picture, "--set", "slots=3", "-o", tmp_path / "out")
    notes = [json.loads(path.read_text()) for path in sorted((tmp_path / "out").glob("*.json"))]
    assert [each["picture"] for each in notes] == ["000.jpg", "000.png"]
    assert len(notes[1]["objects"]) == 2


def test_a_published_set_is_scored_on_its_held_out_split(tmp_path):
    for name in ("train_000000", "train_000001", "val_000000", "test_000000", "test_000001"):
        shutil.copy(PICTURE, tmp_path / f"CLEVR_{name}.png")
    shutil.copy(PICTURE.with_name("000_mask.png"), tmp_path / "CLEVR_val_000000_mask.png")
    command = "evaluate", "slotaug-clevr", "--data", tmp_path, "--json"
    scores = json.loads(run(*command, "--crop").stdout)  # validation, since only it has masks
    assert scores["pictures"] == 1 and scores["ari"] > 0.8
    assert json.loads(run(*command, "--split", "all").stdout)["pictures"] == 1
    assert "all of it: 5 pictures, 1 mask." in run(*command, "--split", "all").stderr


def test_track_takes_a_video(tmp_path):
    clip = ocl_nb.datasets.generate("playroom-clips", 1)[0]
    with av.open(tmp_path / "toys.mp4", "w") as container:
        stream = container.add_stream("libx264", 12, {"crf": "10"}, width=64, height=64)
        for image in clip.image.permute(0, 2, 3, 1).contiguous().numpy():
            container.mux(stream.encode(av.VideoFrame.from_ndarray(image, "rgb24")))
        container.mux(stream.encode())
    result = run("track", tmp_path / "toys.mp4", "-o", tmp_path / "out")
    assert "4 frames" in result.stdout and not result.stderr
    found = np.asarray(Image.open(tmp_path / "out" / "toys_00003_labels.png"))
    assert ((found > 0) == (clip.labels[3] > 0).numpy()).mean() > 0.9


@pytest.mark.parametrize(
    ("name", "module", "extra"),
    [
        ("a.mp4", "av", "video"),
        ("a.h5", "h5py", "formats"),
        ("a.tfrecords", "google.protobuf.message", "formats"),
    ],
)
def test_a_missing_extra_is_named(tmp_path, monkeypatch, name, module, extra):
    monkeypatch.setitem(sys.modules, module, None)
    _protobuf.cache_clear()
    (tmp_path / name).touch()
    result = run("evaluate", "psgnet-rgb", "--data", tmp_path / name)
    assert result.stderr.endswith(f'pip install ".[{extra}]".\n') and result.stderr.count("\n") == 1
