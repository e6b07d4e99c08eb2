from nbody.cli import main

main(prog_name="nbody")
