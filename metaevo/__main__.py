from metaevo.cli import main

raise SystemExit(main())
