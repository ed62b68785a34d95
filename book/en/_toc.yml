format: jb-book
root: index
parts:
  - chapters:
      - file: start
      - file: progress
      - file: project
  - caption: Gradients
    chapters:
      - glob: chapters/0[1-5]-*
  - caption: Training
    chapters:
      - glob: chapters/0[6-9]-*
      - glob: chapters/10-*
  - caption: Sequences
    chapters:
      - glob: chapters/1[1-5]-*
  - caption: Systems
    chapters:
      - glob: chapters/1[6-9]-*
      - glob: chapters/2[01]-*
  - caption: Transformers
    chapters:
      - glob: chapters/2[2-8]-*
  - caption: Reference
    chapters:
      - file: api/index
        sections:
          - file: api/tensor
          - file: api/creation
          - file: api/math
          - file: api/reductions
          - file: api/shapes
          - file: api/autograd
          - file: api/data
          - file: api/vision
          - file: api/models
          - file: api/layers
          - file: api/activations
          - file: api/recurrent
          - file: api/attention
          - file: api/distributions
          - file: api/losses
          - file: api/optimizers
          - file: api/schedulers
          - file: api/training
          - file: api/checkpoints
          - file: api/viz
          - file: api/profiler
          - file: api/jit
          - file: api/cuda
          - file: api/distributed
          - file: api/paddle
      - file: reference/cli
      - file: reference/coming-from
      - file: reference/errors
      - file: reference/maths
      - file: reference/glossary
      - file: reference/performance
      - file: reference/tested-on
      - file: reference/gpu
  - caption: For teachers and authors
    chapters:
      - file: reference/teachers
        sections:
          - file: reference/courses
          - file: reference/sample-set
          - file: reference/capstones
      - file: reference/doctest
