from parity.harness import case, normal, started_executor

LEVELS = {
    "O1": {},
    "O2": {"level": "O2"},
    "O2_unpromoted": {"level": "O2", "use_promote": False},
    "lists": {"custom_white_list": ["elementwise_add"], "custom_black_list": ["tanh"]},
}


@case(variants=LEVELS)
def dtypes_under_auto_cast(paddle, settings):
    functional = paddle.nn.functional
    x = paddle.ones([4, 4]) if paddle.in_dynamic_mode() else paddle.static.data("x", [4, 4])
    row = x[0]
    with paddle.amp.auto_cast(dtype="bfloat16", **settings):
        y = paddle.matmul(x, x)
        results = [y, y + x, x + x, y * 2, y.mean(), y.sum(), y.exp(), y.tanh(), paddle.concat([y, x])]
        results += [functional.softmax(y), functional.linear(x, x, row), functional.layer_norm(y, [4], row, row)]
        return [str(each.dtype).lower().rpartition(".")[2] for each in results], paddle.is_autocast_enabled()


@case("static", rtol=1e-2, atol=1e-2)
def a_product_in_bfloat16(paddle):
    x = paddle.static.data("x", [4, 4])
    if paddle.__name__ == "paddle" and not paddle.base.core.supports_bfloat16():
        # Paddle has no such product on this processor, so it rounds the operands and the result itself.
        x = x.astype("bfloat16").astype("float32")
        result = paddle.nn.functional.softmax((x @ x).astype("bfloat16").astype("float32"))
    else:
        with paddle.amp.auto_cast(dtype="bfloat16"):
            result = paddle.nn.functional.softmax(x @ x)
    return started_executor(paddle).run(feed={"x": normal(4, 4)}, fetch_list=[result])
