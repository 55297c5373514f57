from asc_keras.cli import main

raise SystemExit(main())
