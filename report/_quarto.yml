# Stops Quarto from taking the settings of a project in a folder above.
project:
  type: default
