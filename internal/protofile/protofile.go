// Package protofile compiles .proto files to the schema of one message. It is the only package that knows their language.
//
// The only I/O is through the caller's Open.
package protofile

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/bufbuild/protocompile"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/riffle/riffle/internal/hint"
	"github.com/riffle/riffle/internal/protoschema"
)

// maxSourceBytes bounds a file and all that it imports, together.
const maxSourceBytes = 16 << 20

// Request names a message and where it is defined.
type Request struct {
	File string
	// Message may be empty if the file has only one, and may lack its package if no other has that name.
	Message string
	// Imports are folders in which to look for imported files, ahead of those that lead to File.
	Imports []string
	Open    func(path string) (io.ReadCloser, error)
}

// ErrNoMessage is in the error for files that are sound, and lack the message.
var ErrNoMessage = errors.New("no message")

// Compile returns the schema of a message. An error in a file names its line and column.
func Compile(r Request) (*protoschema.Schema, error) {
	sources := &sources{Request: r, bytesLeft: maxSourceBytes}
	compiler := protocompile.Compiler{Resolver: protocompile.WithStandardImports(sources), MaxParallelism: 1}
	files, err := compiler.Compile(context.Background(), filepath.ToSlash(r.File))
	if err != nil {
		return nil, err
	}
	message, err := findMessage(files[0], r)
	if err != nil {
		return nil, err
	}
	return schemaOf(message), nil
}

// sources is a protocompile.Resolver.
type sources struct {
	Request
	mu        sync.Mutex
	bytesLeft int64
}

// folders returns where imports are looked for. Their paths start at some folder above the file, which protoc is told and a job need not say.
func (s *sources) folders() []string {
	folders := slices.Clone(s.Imports)
	for folder := filepath.Dir(s.File); !slices.Contains(folders[len(s.Imports):], folder); folder = filepath.Dir(folder) {
		folders = append(folders, folder)
	}
	return folders
}

func (s *sources) FindFileByPath(name string) (protocompile.SearchResult, error) {
	if name == filepath.ToSlash(s.File) {
		return s.read(s.File)
	}
	folders := s.folders()
	for _, folder := range folders {
		if found, err := s.read(filepath.Join(folder, name)); !errors.Is(err, fs.ErrNotExist) {
			return found, err
		}
	}
	return protocompile.SearchResult{}, fmt.Errorf("there is no %s in %s; `imports` under `proto` names other folders", name, strings.Join(folders, " or "))
}

func (s *sources) read(path string) (found protocompile.SearchResult, _ error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	file, err := s.Open(path)
	if err != nil {
		return found, err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), s.bytesLeft+1))
	s.bytesLeft -= int64(len(text))
	if s.bytesLeft < 0 {
		err = fmt.Errorf("with %s the definitions are larger than the limit of %d MiB", path, maxSourceBytes>>20)
	}
	return protocompile.SearchResult{Source: strings.NewReader(string(text))}, err
}

func findMessage(file protoreflect.FileDescriptor, r Request) (protoreflect.MessageDescriptor, error) {
	own := appendMessages(nil, file.Messages())
	if r.Message == "" {
		if file.Messages().Len() == 1 {
			return own[0], nil
		}
		return nil, fmt.Errorf("%w is named, and %s has %s%s", ErrNoMessage, r.File, hint.Plural(len(own), "message"), hint.OrChoices("", fullNames(own)))
	}
	name, all := strings.TrimPrefix(r.Message, "."), appendImported(slices.Clone(own), file, map[string]bool{})
	if i := slices.Index(fullNames(all), name); i >= 0 {
		return all[i], nil
	}
	switch fitting := slices.DeleteFunc(slices.Clone(own), func(m protoreflect.MessageDescriptor) bool { return !strings.HasSuffix(string(m.FullName()), "."+name) }); len(fitting) {
	case 0:
		return nil, fmt.Errorf("%s has %w %q%s", r.File, ErrNoMessage, r.Message, hint.OrChoices(name, fullNames(own)))
	case 1:
		return fitting[0], nil
	default:
		return nil, fmt.Errorf("%s has %w that alone is named %q; write %s", r.File, ErrNoMessage, r.Message, strings.Join(fullNames(fitting), " or "))
	}
}

func appendMessages(all []protoreflect.MessageDescriptor, messages protoreflect.MessageDescriptors) []protoreflect.MessageDescriptor {
	for i := range messages.Len() {
		if m := messages.Get(i); !m.IsMapEntry() {
			all = appendMessages(append(all, m), m.Messages())
		}
	}
	return all
}

func appendImported(all []protoreflect.MessageDescriptor, file protoreflect.FileDescriptor, seen map[string]bool) []protoreflect.MessageDescriptor {
	for i := range file.Imports().Len() {
		if imported := file.Imports().Get(i); !seen[imported.Path()] {
			seen[imported.Path()] = true
			all = appendImported(appendMessages(all, imported.Messages()), imported, seen)
		}
	}
	return all
}

func fullNames(messages []protoreflect.MessageDescriptor) (names []string) {
	for _, m := range messages {
		names = append(names, string(m.FullName()))
	}
	return names
}
