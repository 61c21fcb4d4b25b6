"""`sosie tune`."""

import sosie
from sosie.cli import flags
from sosie.cli.flags import Reading, reads_tables
from sosie.cli.output import progress_bar, show_notes
from sosie.options import Context, MethodName


@reads_tables
def tune(
    source: flags.Real,
    context: flags.For = Context.OPEN,
    method: flags.How = MethodName.AVATAR,
    keep: flags.Keep = None,
    schema: flags.Schema = None,
    report: flags.Report = None,
    json: flags.Json = None,
    seed: flags.Seed = None,
    read: Reading = None,
) -> None:
    """Show privacy and utility against k, and recommend a k.

    \b
    Example:
      sosie tune patients.csv --report tuning.html
    """
    from sosie.outputs import check_outputs, write_outputs

    check_outputs([report, json], [source, schema])
    with progress_bar() as progress:
        result = sosie.tune(
            source,
            context=context,
            method=method,
            keep=keep or (),
            seed=seed,
            schema=schema,
            read=read,
            progress=progress,
        )
    write_outputs(result.documents(json, report))
    show_notes(result.notes)
    print(result.summary())
