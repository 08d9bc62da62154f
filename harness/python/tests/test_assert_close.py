"""`opjury.assert_close`, and through it the recording of references."""

import math

import opjury
import pytest
import torch
import torch.nn.functional as F


def drawn(*shapes, dtype=torch.float32):
    generator = torch.Generator().manual_seed(1)
    return [torch.randn(shape, generator=generator).to(dtype) for shape in shapes]


def writes_through_views(x):
    y = torch.empty_like(x)
    y[0], y[1:, ::2], y[1:, 1::2] = x[-1], x[1:, 1::2].exp(), 3
    y.T[2].mul_(x[:, 0])
    return y


def unpacks(x):
    packed = (x * 1000).to(torch.int32)
    return torch.stack([(packed >> shift) & 15 for shift in (0, 4)]).to(x.dtype) - 8


def quantises(x):
    scale = x.float().abs().amax(-1, keepdim=True) / 448
    return (x / scale).to(torch.float8_e4m3fn).float() * scale


def routes(x):
    weights, experts = x.float().softmax(-1).topk(2)
    return torch.zeros(x.shape).scatter(1, experts, weights)


def gradient_of(function):
    def gradient(x):
        x = x.detach().requires_grad_()
        y = function(x)
        return torch.autograd.grad(y, x, torch.arange(y.numel()).view(y.shape).to(y.dtype) % 5)[0]

    return gradient


SMOOTH = {
    "gelu": F.gelu,
    "layer_norm": lambda x: F.layer_norm(x, [6]),
    "cross_entropy": lambda x: F.cross_entropy(x, torch.tensor([0, 5, -100, 2]), reduction="none"),
    "attention": lambda x: F.scaled_dot_product_attention(x[None], x[None] / 2, x[None].cos()),
    "einsum": lambda x: torch.einsum("ij,kj->ik", x, x.sin()),
    "scan": lambda x: x.cumsum(1).cumprod(0),
    "sort": lambda x: x.sort().values,
    "convolution": lambda x: F.conv1d(x[None], x.view(4, 2, 3), padding=1, groups=2),
    "pools": lambda x: F.max_pool2d(x[None], 2) + F.avg_pool2d(x[None], 2),
    "softmax by hand": lambda x: (x / 3 - (x / 3).amax(-1, keepdim=True)).exp(),
    "indexing": lambda x: x[torch.tensor([3, 0, 3]), torch.tensor([[-1], [2]])],
}
REFERENCES = {
    **SMOOTH,
    **{f"gradient of {name}": gradient_of(function) for name, function in SMOOTH.items()},
    **{function.__name__: function for function in (writes_through_views, quantises, routes)},
}


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize("name", REFERENCES)
def test_a_reference_passes_and_a_result_that_is_a_little_off_does_not(name, dtype):
    [x], reference = drawn((4, 6), dtype=dtype), REFERENCES[name]
    opjury.assert_close(reference(x), reference, x)
    with pytest.raises(opjury.Divergence, match="bound|expected"):
        opjury.assert_close(reference(x) * (1.001 if dtype == torch.float32 else 1.5), reference, x)


def test_a_tensor_made_of_computed_numbers_keeps_their_bounds():
    [x] = drawn((4, 6))
    opjury.assert_close(x.flip(1).sum(1), lambda x: torch.tensor([row.sum() for row in x]), x)


def test_one_vague_output_among_clear_ones_is_an_error():
    [x] = drawn(3)
    with pytest.raises(opjury.Error, match="output 1"):
        opjury.assert_close((x, x * 0), lambda x: (x, x + 1e8 - 1e8), x)


def test_integers_are_exact():
    [x] = drawn((4, 6))
    opjury.assert_close(unpacks(x), unpacks, x)
    with pytest.raises(opjury.Divergence):
        opjury.assert_close(unpacks(x).nextafter(torch.tensor(9.0)), unpacks, x)


def test_the_reference_states_the_precision():
    a, b, c = drawn(4096, 4096, 4096, dtype=torch.bfloat16)
    opjury.assert_close(a * b + c, lambda a, b, c: a * b + c, a, b, c)
    opjury.assert_close((a.float() * b + c).bfloat16(), lambda a, b, c: a * b + c, a, b, c)
    with pytest.raises(opjury.Divergence):
        opjury.assert_close(a * b + c, lambda a, b, c: (a.float() * b + c).bfloat16(), a, b, c)


def test_a_reference_in_doubles_asks_no_more_of_f32_unless_it_is_strict():
    [x] = drawn((8, 300))
    opjury.assert_close(x.cumsum(0).exp(), lambda x: x.double().cumsum(0).exp().float(), x)
    with pytest.raises(opjury.Divergence):
        opjury.assert_close(
            x.cumsum(0).exp(), lambda x: x.double().cumsum(0).exp().float(), x, precision="strict"
        )


def test_either_of_two_tied_places_is_right():
    x = torch.tensor([[0.0, 2, 2, 1], [0, 1, 3, 2]])
    opjury.assert_close(torch.tensor([2, 2]), torch.argmax, x, dim=1)
    opjury.assert_close(torch.tensor([3, 2, 0, 1]), torch.argsort, torch.tensor([1, 5, 1, 0]))
    with pytest.raises(opjury.Divergence):
        opjury.assert_close(torch.tensor([3, 2]), torch.argmax, x, dim=1)


def test_a_modules_weights_are_exact_and_the_arguments_stay():
    layer, [x] = torch.nn.Linear(6, 3), drawn((4, 6))
    before = x.clone()
    opjury.assert_close(layer(x.relu()), lambda x: layer(x.relu_()), x)
    assert x.equal(before)


def test_a_wrong_shape_or_dtype_diverges():
    [x] = drawn(3)
    for got in (x[:2], x.half(), (x, x)):
        with pytest.raises(opjury.Divergence) as caught:
            opjury.assert_close(got, torch.clone, x)
        assert caught.value.findings[0]["kind"] == "wrong_shape"


@pytest.mark.parametrize(
    ("reference", "message"),
    [
        (torch.linalg.inv, "no rule for aten.linalg_inv"),
        (lambda x: x[5], "raised IndexError"),
        (lambda x: x + 1e30 - 1e30, "zeros would have passed"),
        (lambda x: x * x.exp().sum().item(), "zeros would have passed"),
        (lambda x: x * math.inf * 0, "zeros would have passed"),
        (lambda x: x.topk(2, sorted=False).values, "order is open"),
        (lambda x: x[:1, :1].expand(1 << 15, 1 << 15).exp(), "too large"),
    ],
)
def test_what_cannot_be_judged_is_an_error(reference, message):
    [x] = drawn((2, 2))
    with pytest.raises(opjury.Error, match=message):
        opjury.assert_close(x, reference, x)


def test_an_einsum_over_one_term_may_round_its_operand_as_any_product_may():
    def reference(x, v):
        return torch.einsum("...ts,...sd->...td", x.float() / 3, v.float()).to(x.dtype)

    x, v = drawn([2, 64, 1], [2, 1, 8], dtype=torch.float16)
    opjury.assert_close((x / 3) * v, reference, x, v)
    with pytest.raises(opjury.Divergence):
        opjury.assert_close((x / 3).bfloat16().half() * v, reference, x, v)


def test_a_gradient_that_overflows_f16_before_its_scale_is_not_judged():
    def reference(q, k, dy):
        q = q.detach().requires_grad_()
        return torch.autograd.grad((q.float() @ k.float() * 0.3).exp(), q, dy.float() * 100)[0]

    q, k = torch.zeros(2, 1).half(), torch.full([1, 1], 0.01).half()
    dy = torch.tensor([[1000.0], [1.0]]).half()
    scaled_last = (dy * 100) @ k * 0.3
    assert scaled_last[0].isinf()
    opjury.assert_close(scaled_last, reference, q, k, dy)
    # Below the overflow, it is judged.
    with pytest.raises(opjury.Divergence):
        opjury.assert_close(
            (dy * 50) @ k * torch.tensor([[0.33], [0.3]]).half(), reference, q, k, dy / 2
        )
