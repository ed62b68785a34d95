format: jb-book
root: index
parts:
  - chapters:
      - file: start
      - file: progress
      - file: project
  - caption: 梯度
    chapters:
      - glob: chapters/0[1-5]-*
  - caption: 训练
    chapters:
      - glob: chapters/0[6-9]-*
      - glob: chapters/10-*
  - caption: 序列
    chapters:
      - glob: chapters/1[1-5]-*
  - caption: 系统
    chapters:
      - glob: chapters/1[6-9]-*
      - glob: chapters/2[01]-*
  - caption: 大模型
    chapters:
      - glob: chapters/2[2-8]-*
  - caption: 参考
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
  - caption: 教师与作者
    chapters:
      - file: reference/teachers
        sections:
          - file: reference/courses
          - file: reference/sample-set
          - file: reference/capstones
      - file: reference/doctest
