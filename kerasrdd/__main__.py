from kerasrdd.cli import main

main()
