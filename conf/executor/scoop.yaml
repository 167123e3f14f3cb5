name: scoop
