package plan

import "io"

// Files gives a job the files that it names, such as a Bloom filter's list. They are read where
// the job is deployed, and reach the nodes as assets.
type Files struct {
	// Open opens a path as the job writes it.
	Open func(path string) (io.ReadCloser, error)
	// Assets are those of an earlier Load of the same job. They are used if Open is nil.
	Assets [][]byte
}
