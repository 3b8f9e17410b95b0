from forgetting.cli import program

program()
