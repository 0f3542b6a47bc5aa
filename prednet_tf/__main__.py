from prednet_tf.cli.app import main

main()
