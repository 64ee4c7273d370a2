from rl_agents.cli import main

main()
