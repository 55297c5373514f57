"""The commands. The package loads lazily, so a command reaches the library as `asc_keras.part` when it is called."""

from asc_keras.cli.commands import benchmark, challenge, data, evaluate, experiments, export, predict, review, run, size

# In the order of --help.
COMMANDS = {
    command.name: command
    for command in (
        experiments.list_experiments,
        experiments.init,
        run.run,
        data.features,
        data.cache,
        data.inspect,
        review.review,
        evaluate.evaluate,
        size.size,
        export.export,
        predict.predict,
        benchmark.benchmark,
        challenge.score,
        challenge.submit,
        run.compare,
        data.download,
    )
}
