"""The kernels of the row methods: fitted planes, ellipses, clusters, neighbours and trees."""
