package extension

import (
	"encoding"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"
)

// class is how a Go type is converted.
type class uint8

const (
	boolClass class = iota
	intClass
	uintClass
	floatClass
	stringClass
	numberClass
	timeClass
	// textClass is for types that marshal themselves as text.
	textClass
	anyClass
	pointerClass
	listClass
	mapClass
	structClass
)

// goType converts one Go type to and from values.
type goType struct {
	of      reflect.Type
	class   class
	element *goType
	fields  []goField
	// held has the *goType of each type that an interface has held.
	held sync.Map
}

type goField struct {
	name  string
	index []int
	*goType
}

func (t *goType) nullable() bool { return t.class == pointerClass || t.class == anyClass }

// typeReader reads types, which may contain themselves.
type typeReader struct {
	// into is set if values are converted into the types, and not from them.
	into  bool
	known map[reflect.Type]*goType
}

func readType(of reflect.Type, into bool) (*goType, error) { return newTypeReader(into).read(of) }

func newTypeReader(into bool) *typeReader { return &typeReader{into, map[reflect.Type]*goType{}} }

func (r *typeReader) read(of reflect.Type) (t *goType, err error) {
	if t = r.known[of]; t != nil {
		return t, nil
	}
	t = &goType{of: of}
	r.known[of] = t
	switch t.class, err = r.classify(of); t.class {
	case pointerClass, listClass, mapClass:
		t.element, err = r.read(of.Elem())
	case structClass:
		t.fields, err = r.namedFields(of)
	}
	return t, err
}

func (r *typeReader) classify(of reflect.Type) (class, error) {
	asText, asJSON := reflect.TypeFor[encoding.TextMarshaler](), reflect.TypeFor[json.Marshaler]()
	if r.into {
		asText, asJSON = reflect.TypeFor[encoding.TextUnmarshaler](), reflect.TypeFor[json.Unmarshaler]()
	}
	switch kind, zero := of.Kind(), reflect.Zero(of); {
	case of == reflect.TypeFor[time.Time]():
		return timeClass, nil
	case of == reflect.TypeFor[time.Duration]():
		return 0, errors.New("a time.Duration counts nanoseconds, and jobs count seconds; use a number of seconds")
	case of == reflect.TypeFor[json.Number]():
		return numberClass, nil
	case reflect.PointerTo(of).Implements(asText):
		return textClass, nil
	case reflect.PointerTo(of).Implements(asJSON):
		return 0, fmt.Errorf("%s has JSON methods of its own, which Riffle does not call; use a plain type, or one with text methods", of)
	case kind == reflect.Bool:
		return boolClass, nil
	case zero.CanInt():
		return intClass, nil
	case zero.CanUint():
		return uintClass, nil
	case zero.CanFloat():
		return floatClass, nil
	case kind == reflect.String:
		return stringClass, nil
	case kind == reflect.Interface && of.NumMethod() == 0:
		return anyClass, nil
	case kind == reflect.Pointer:
		return pointerClass, nil
	case kind == reflect.Array, kind == reflect.Slice && of.Elem() != reflect.TypeFor[byte]():
		return listClass, nil
	case kind == reflect.Map && of.Key().Kind() == reflect.String:
		return mapClass, nil
	case kind == reflect.Struct:
		return structClass, nil
	}
	return 0, fmt.Errorf("records have no values of the type %s", of)
}

// namedFields returns a struct's fields by their json tags, with those of embedded structs in their places.
func (r *typeReader) namedFields(of reflect.Type) (fields []goField, err error) {
	for field := range of.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		embeds := field.Anonymous && field.Type.Kind() == reflect.Struct
		var found []goField
		switch {
		case field.Tag.Get("json") == "-":
		case name == "" && embeds:
			found, err = r.namedFields(field.Type)
		case !field.IsExported() && !embeds:
		case name == "":
			return nil, fmt.Errorf("the field %s of %s needs its name in a tag, such as `json:%q`", field.Name, of, strings.ToLower(field.Name))
		default:
			found = []goField{{name: name}}
			found[0].goType, err = r.read(field.Type)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", field.Name, err)
		}
		for _, f := range found {
			if slices.ContainsFunc(fields, func(other goField) bool { return other.name == f.name }) {
				return nil, fmt.Errorf("%s has two fields named %q", of, f.name)
			}
			f.index = slices.Concat(field.Index, f.index)
			fields = append(fields, f)
		}
	}
	return fields, nil
}

// arguments returns what takes each argument of a call: a struct's fields in their order, or else all of the type.
func (r *typeReader) arguments(of reflect.Type) (fields []goField, err error) {
	if class, _ := r.classify(of); class != structClass {
		t, err := r.read(of)
		return []goField{{goType: t}}, err
	}
	for field := range of.Fields() {
		if !field.IsExported() {
			return nil, fmt.Errorf("the field %s of %s stands for an argument, so it must be exported", field.Name, of)
		}
		t, err := r.read(field.Type)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", field.Name, err)
		}
		fields = append(fields, goField{index: field.Index, goType: t})
	}
	return fields, nil
}

// readRecordType reads the type of a step's records or rows.
func readRecordType(of reflect.Type, into bool) (*goType, error) {
	t, err := readType(of, into)
	if err == nil && t.class != structClass && t.class != mapClass {
		err = fmt.Errorf("a record is a struct or a map, and %s is not", of)
	}
	return t, err
}
