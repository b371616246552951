# The development environment: real QGIS and everything that the tests and checks need.
name: splinedeform
channels:
  - conda-forge
dependencies:
  - python=3.12
  - qgis=3.44
  - sqlite>=3.46  # an older one shadows the library that QGIS was built against
  - numpy
  - scipy
  - laspy
  - lazrs-python
  - pyproj
  - matplotlib-base
  - jinja2
  - rasterio
  - pyogrio
  - shapely
  - tqdm
  - threadpoolctl
  - trimesh
  - ezdxf
  - defusedxml
  - weasyprint>=68
  - dask-core
  - distributed
  - pytest
  - ruff
  - mypy
  - bandit
  - pytest-xdist
  - setuptools>=77
  - pip
  - pip:
      - plyfile
      - pye57
      - rhino3dm
      - open3d-cpu; sys_platform == "linux" and platform_machine == "x86_64"
      - open3d; sys_platform != "linux" or platform_machine != "x86_64"
