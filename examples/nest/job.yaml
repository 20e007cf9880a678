# Posts with their comments.
#
#   riffle run job.yaml posts=posts.xml comments=comments.csv --format xml
name: nest
inputs: {posts: {}, comments: {}}
steps:
  - nest:
      parent: {input: posts, key: id}
      child: {input: comments, key: post, order: id}
      as: comment
output: {root: posts, row: post}
