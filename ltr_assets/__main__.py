from ltr_assets.cli import main

main()
