package resolve

import (
	"io"

	"github.com/riffle/riffle/internal/plan"
)

// Assets are what steps have built from the files that a job names. They are stored with the job.
type Assets interface {
	// Get returns an asset and its index.
	Get(AssetRequest) (index int, asset []byte, err error)
}

// AssetRequest asks for what Build makes of the file at Path.
type AssetRequest struct {
	// At is where the job names the file, and Variant all else on which the asset depends.
	At      plan.Pos
	Variant string
	Path    string
	Build   func(file io.Reader, path string) ([]byte, error)
}

// Asset returns what build makes of the file that an argument names, and an argument that stands for that.
func (s *Step) Asset(name, variant string, build func(file io.Reader, path string) ([]byte, error)) (_ plan.Arg, asset []byte, ok bool) {
	path, ok := s.Args.Text(name)
	if !ok {
		return plan.Arg{}, nil, false
	}
	at := s.Args[name].At
	index, asset, err := s.assets.Get(AssetRequest{At: at, Variant: variant, Path: path, Build: build})
	return plan.Arg{Number: int64(index)}, asset, s.Check(at, err)
}
