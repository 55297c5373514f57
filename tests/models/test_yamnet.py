import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter

from asc_keras import audio
from asc_keras.features import LogMel
from asc_keras.models.yamnet import audioset_yamnet
from asc_keras.weights.yamnet import FRONT_END

CLASSES = ("001 - Dog bark", "002 - Rain", "004 - Baby cry", "008 - Chainsaw")


@pytest.fixture(scope="module")
def network(yamnet_weights):
    return audioset_yamnet()


@pytest.fixture(scope="module")
def patches(real_data):
    """Samples for the file that has its own front end, and the same 96 frames from ours."""
    files = [path for name in CLASSES for path in sorted((real_data / "esc10" / name).iterdir())[:3]]
    waves = [audio.load(path, 16000) for path in files]
    # Our frames are centred, so our frame 2 starts at the sample 2 * 160 - 200.
    features = [LogMel(**FRONT_END).extract(wave)[2:98] for wave in waves]
    return [wave[120:15720] for wave in waves], np.array(features)


def published_scores(path, inputs):
    interpreter = Interpreter(str(path))
    interpreter.allocate_tensors()
    source = interpreter.get_input_details()[0]
    scores = []
    for values in inputs:
        interpreter.set_tensor(source["index"], values.reshape(source["shape"]))
        interpreter.invoke()
        scores.append(interpreter.get_tensor(interpreter.get_output_details()[0]["index"])[0])
    return np.array(scores)


@pytest.mark.parametrize("name", ["yamnet_spectra_in.tflite", "yamnet.tflite"])
def test_it_agrees_with_the_published_files(real_data, network, patches, name):
    waves, features = patches
    wanted = published_scores(real_data / "yamnet" / name, features if "spectra" in name else waves)
    got = network(features.transpose(0, 2, 1)[..., None]).numpy()
    assert np.abs(got - wanted).max() < 0.07  # The files round every activation to 8 bits.
    assert np.corrcoef(got.ravel(), wanted.ravel())[0, 1] > 0.998
