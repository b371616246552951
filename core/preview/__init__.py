"""The 3D preview, which Open3D shows in a process of its own."""
