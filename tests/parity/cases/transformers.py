import numpy as np

from parity.harness import case, evaluate, normal

SOURCE, TARGET = normal(2, 5, 8), normal(2, 3, 8, seed=1)
VISIBLE = np.tri(3, 5, 1, bool)


def with_known_weights(layer):
    state = layer.state_dict()
    layer.set_state_dict({key: normal(*state[key].shape, seed=seed) / 2 for seed, key in enumerate(state)})
    return layer


@case("eager", variants={"norm_after": False, "norm_before": True}, rtol=1e-4, atol=1e-4)
def transformer(paddle, normalize_before):
    with paddle.utils.unique_name.guard():
        model = paddle.nn.Transformer(
            8, 2, 2, 2, 8, 0.0, "gelu", normalize_before=normalize_before, bias_attr=[None, False]
        )
    masks = {"tgt_mask": model.generate_square_subsequent_mask(3), "memory_mask": paddle.to_tensor(VISIBLE)}
    result = with_known_weights(model)(paddle.to_tensor(SOURCE), paddle.to_tensor(TARGET), **masks)
    # Paddle's layer norm has a wrong gradient unless those of its weights are taken too.
    (result * paddle.to_tensor(TARGET)).sum().backward()
    return result.numpy(), [(key, each.name, each.grad.numpy()) for key, each in model.named_parameters()]


@case("eager", rtol=1e-4, atol=1e-4)
def decoding_step_by_step(paddle):
    decoder = with_known_weights(paddle.nn.TransformerDecoder(paddle.nn.TransformerDecoderLayer(8, 2, 8), 2))
    decoder.eval()
    memory, steps = paddle.to_tensor(SOURCE), []
    cache = decoder.gen_cache(memory)
    for position in range(3):
        step, cache = decoder(paddle.to_tensor(TARGET[:, position : position + 1]), memory, cache=cache)
        steps.append(step.numpy())
    return steps, [tensor.numpy() for part in cache[1] for tensor in part]


@case("eager", rtol=1e-4, atol=1e-5)
def attention_weights(paddle):
    attention = with_known_weights(paddle.nn.MultiHeadAttention(8, 4, kdim=6, vdim=2, need_weights=True))
    inputs = [TARGET, SOURCE[..., :6], SOURCE[..., 6:], VISIBLE.astype("int64")]
    return [result.numpy() for result in attention(*map(paddle.to_tensor, inputs))]


ATTENTIONS = {
    "causal": lambda paddle, F, q, k: F.scaled_dot_product_attention(q, k, k, is_causal=True, scale=0.3),
    "bool_mask": lambda paddle, F, q, k: F.scaled_dot_product_attention(q, k, k, paddle.to_tensor(VISIBLE)),
    "no_batch": lambda paddle, F, q, k: F.scaled_dot_product_attention(q[0], k[0, :, :1], k[1, :, :1]),
    "weights": lambda paddle, F, q, k: F.flash_attention.flash_attention(q, k, k, 0.5, False, True, training=False)[1],
    "packed": lambda paddle, F, q, k: F.flash_attn_qkvpacked(paddle.stack([q, q * 2, k[:, :3]], 2), causal=True)[0],
}


@case("eager", variants=ATTENTIONS, atol=1e-5)
def attention(paddle, function):
    inputs = TARGET.reshape(2, 3, 2, 4), SOURCE.reshape(2, 5, 2, 4)
    return evaluate(paddle, lambda q, k: function(paddle, paddle.nn.functional, q, k), *inputs)
