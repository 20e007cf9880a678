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
tests:
  - name: a comment on no post is rejected
    records:
      posts: [{id: 1}]
      comments: [{id: 12, post: 1}, {id: 11, post: 1}, {id: 13, post: 9}]
    want: [{id: 1, comment: [{id: 11}, {id: 12}]}]
    summary: {rejected: 1}
