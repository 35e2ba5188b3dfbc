from examples import char_lstm, pinn


def test_the_lstm_learns_a_text_and_stops_at_the_end_of_a_sentence():
    model, losses = char_lstm.train("row the boat. " * 10, steps=40, width=16)
    assert losses[-1] < losses[0] / 5
    assert char_lstm.sample(model, "row t", 0.05, 15) == "row the boat. row the boat."


def test_the_network_solves_the_heat_equation():
    assert pinn.solve(1000) < 0.03
