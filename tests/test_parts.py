"""`ocl_nb.nn` in every precision, compiled, and with gradients of gradients."""

import copy

import pytest
import torch

import ocl_nb
from ocl_nb import nn
from ocl_nb.core.grids import model_grid


def parts():
    """Each part, its inputs, and how to get a tensor from its output."""
    torch.manual_seed(0)
    slots, points = torch.randn(1, 2, 8), 0.9 * model_grid(3, 3)
    centres, areas = 0.3 * torch.randn(1, 2, 2), torch.full((1, 2), 0.3)
    parabolas = 0.5 * torch.randn(1, 2, 8, 4)
    return {
        "SlotAttention": (nn.SlotAttention(2, 8, ark=3), torch.randn(1, 9, 8), slots),
        "ARK": (nn.ARK(3), torch.randn(1, 2, 4, 4)),
        "SlotManip": (nn.SlotManip(8), slots, nn.instruction(1.2, (0.1, 0.2))),
        "BroadcastDecoder": (nn.BroadcastDecoder(8, 4, side=8, layers=3), slots, points[None]),
        "SRTDecoder": (nn.SRTDecoder(8, 16), slots, points[None]),
        "QTR": (
            nn.QTR(),
            torch.randn(1, 2, 3, 6),
            centres,
            areas,
            torch.arange(9)[None] % 2,
            points,
        ),
        "QSR": (nn.QSR(2), parabolas, centres, points),
    }


NAMES = list(parts())


def apply(module, *inputs):
    out = module(*inputs)
    return out if isinstance(out, torch.Tensor) else out.mix()[0]


def cast(dtype, module, *inputs):
    floats = [each.to(dtype) if each.is_floating_point() else each for each in inputs]
    return copy.deepcopy(module).to(dtype), floats[0].clone().requires_grad_(), *floats[1:]


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(
    ("dtype", "error"), [(torch.float64, 1e-5), (torch.float16, 0.02), (torch.bfloat16, 0.15)]
)
def test_other_precisions_agree_with_float32(name, dtype, error):
    part = parts()[name]
    expected, (module, first, *rest) = apply(*part), cast(dtype, *part)
    (found := apply(module, first, *rest)).sum().backward()
    assert (found - expected).abs().max() < error * max(1, expected.abs().max())
    assert first.grad.isfinite().all() and (found.dtype == dtype or dtype != torch.float64)


@pytest.mark.parametrize("name", NAMES)
def test_gradients_of_gradients_match_finite_differences(name):
    module, first, *rest = cast(torch.float64, *parts()[name])

    def squared(values):
        return apply(module, values, *rest).square()

    assert torch.autograd.gradgradcheck(squared, [first], fast_mode=True)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_slot_attention_under_autocast_and_torch_func(dtype):
    module, tokens, noise = cast(torch.float32, *parts()["SlotAttention"])
    with torch.autocast("cpu", dtype):
        slots = module(tokens, noise)
    slots.sum().backward()
    exact = torch.func.grad(lambda values: module(values, noise).sum())(tokens.detach())
    assert (tokens.grad - exact).norm() < 0.2 * exact.norm()


@pytest.mark.slow
@pytest.mark.parametrize("name", NAMES)
def test_compiled_parts_agree(name):
    module, first, *rest = cast(torch.float32, *parts()[name])
    both = [apply(each, first, *rest) for each in (module, torch.compile(module, fullgraph=True))]
    torch.testing.assert_close(*both, atol=1e-4, rtol=1e-4)
    gradients = [torch.autograd.grad(each.square().sum(), first)[0] for each in both]
    torch.testing.assert_close(*gradients, atol=1e-3, rtol=1e-3)


@pytest.mark.slow
def test_compiled_label_propagation_agrees():
    edges = torch.block_diag(torch.ones(3, 3), torch.ones(4, 4)).bool()[None]
    assert torch.compile(nn.propagate_labels)(edges).tolist() == [[0, 0, 0, 3, 3, 3, 3]]


@pytest.mark.parametrize("name", ["slotaug-clevr", "psgnet-rgb"])
def test_models_refuse_bytes_and_other_ranges(name):
    model, images = ocl_nb.load(name, "cpu"), ocl_nb.datasets.generate("playroom", 1).image
    for operation in (model, model.summary):
        for wrong in (images, images.float(), images / 127.5 - 1):
            with pytest.raises(ocl_nb.InputError, match="images must"):
                operation(wrong)
    with pytest.raises(ocl_nb.InputError, match="must be torch.uint8"):
        model.segment(ocl_nb.Sample(images / 255))


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float64])
def test_slotaug_finds_the_same_objects_in_any_precision(dtype):
    boards = ocl_nb.datasets.generate("tetrominoes", 2)
    model = ocl_nb.load("slotaug-tetrominoes", "cpu")
    for each in (model, copy.deepcopy(model).to(dtype)):
        assert ocl_nb.score(boards.labels, each(boards.rgb.to(dtype)).masks)["miou"] > 0.95
