"""The bundled experiments; packaging installs this folder as `asc_keras.bundled_experiments`."""
