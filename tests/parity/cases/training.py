import numpy as np

from parity.harness import case, load_example, normal, started_executor


def random_weight(shape, seed):
    """At the scale of the layers' own initializers. Smaller weights magnify rounding past the tolerance."""
    fan = np.prod(shape[1:]) if len(shape) == 4 else sum(shape)
    return normal(*shape, seed=seed) * float(np.sqrt(2 / fan))


@case(rtol=0, atol=1e-4)
def twenty_steps_of_the_example(paddle):
    example = load_example(paddle)
    images, _, labels, _ = example.load_data()
    batches = [(images[i : i + 64], labels[i : i + 64]) for i in range(0, 20 * 64, 64)]
    network = example.make_network(dropout=0.0)  # the frameworks draw different masks
    # Biases and the batch norms start from constants; the rest would be random.
    weights = [(p, random_weight(p.shape, seed)) for seed, p in enumerate(network.parameters()) if len(p.shape) > 1]
    optimizer = paddle.optimizer.AdamW(1e-3, weight_decay=0.01, parameters=network.parameters())
    cross_entropy = paddle.nn.functional.cross_entropy

    if paddle.in_dynamic_mode():
        for parameter, array in weights:
            parameter.set_value(array)

        def step(image, label):
            optimizer.clear_grad()
            loss = cross_entropy(network(paddle.to_tensor(image)), paddle.to_tensor(label))
            loss.backward()
            optimizer.step()
            return loss.numpy()

    else:
        logits = network(paddle.static.data("image", [-1, 1, 8, 8], "float32"))
        loss = cross_entropy(logits, paddle.static.data("label", [-1], "int64"))
        optimizer.minimize(loss)
        executor = started_executor(paddle)
        for parameter, array in weights:
            paddle.static.global_scope().find_var(parameter.name).get_tensor().set(array, paddle.CPUPlace())

        def step(image, label):
            return executor.run(feed={"image": image, "label": label}, fetch_list=[loss])[0]

    losses = np.array([step(*batch) for batch in batches])
    assert losses[-1] < losses[0] / 2
    return losses
