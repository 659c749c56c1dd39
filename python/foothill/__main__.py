from foothill import main

main()
