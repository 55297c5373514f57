from asc_keras.common.registry import Registry


def test_a_part_declares_pretrained_weights_when_registered_or_in_an_attribute():
    models = Registry("model")
    models.register("plain")(lambda: None)
    models.register("declared", pretrained="ImageNet")(lambda: None)
    marked = models.register("marked")(lambda: None)
    marked.pretrained = "AudioSet"
    assert {name: models.pretrained(name) for name in models} == {
        "plain": None,
        "declared": "ImageNet",
        "marked": "AudioSet",
    }
