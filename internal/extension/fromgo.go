package extension

import (
	"encoding"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/riffle/riffle/internal/record"
)

var errTooDeep = fmt.Errorf("the result nests more than %d deep, which is the limit", record.MaxDepth)

// nesting is how far a value lies within others.
type nesting struct {
	// levels counts lists and objects, the record included. pointers is for cycles that have neither.
	levels, pointers int
}

// append writes the encoding of src.
func (t *goType) append(dst []byte, src reflect.Value, within nesting) ([]byte, error) {
	switch t.class {
	case anyClass, pointerClass:
		if src.IsNil() {
			return record.Append(dst, record.NullValue()), nil
		}
		within.pointers++
		if within.pointers > 4*record.MaxDepth {
			return nil, errTooDeep
		}
		element, err := t.elementOf(src)
		if err != nil {
			return nil, err
		}
		return element.append(dst, src.Elem(), within)
	case listClass, mapClass, structClass:
		within.levels++
		if within.levels > record.MaxDepth {
			return nil, errTooDeep
		}
		dst, err := t.appendMembers(dst, src, within)
		return append(dst, record.End), err
	}
	v, err := t.scalar(src)
	if err != nil {
		return nil, err
	}
	return record.Append(dst, v), nil
}

// elementOf returns the type of what a pointer or an interface holds.
func (t *goType) elementOf(src reflect.Value) (*goType, error) {
	if t.class == pointerClass {
		return t.element, nil
	}
	if known, ok := t.held.Load(src.Elem().Type()); ok {
		return known.(*goType), nil
	}
	element, err := readType(src.Elem().Type(), false)
	if err == nil {
		t.held.Store(element.of, element)
	}
	return element, err
}

// appendMembers writes a list or an object, but for its end. A map's fields come in the order of their names.
func (t *goType) appendMembers(dst []byte, src reflect.Value, within nesting) (_ []byte, err error) {
	if t.class == listClass {
		dst = append(dst, record.BeginList)
		for i := 0; i < src.Len() && err == nil; i++ {
			dst, err = t.element.append(dst, src.Index(i), within)
		}
		return dst, err
	}
	dst = append(dst, record.BeginObject)
	if t.class == structClass {
		for _, f := range t.fields {
			if dst, err = f.append(record.AppendName(dst, f.name), src.FieldByIndex(f.index), within); err != nil {
				return nil, inField(f.name, err)
			}
		}
		return dst, nil
	}
	names := src.MapKeys()
	slices.SortFunc(names, func(a, b reflect.Value) int { return strings.Compare(a.String(), b.String()) })
	for _, name := range names {
		if _, err = text(name.String()); err != nil {
			return nil, err
		}
		if dst, err = t.element.append(record.AppendName(dst, name.String()), src.MapIndex(name), within); err != nil {
			return nil, inField(name.String(), err)
		}
	}
	return dst, nil
}

func inField(name string, err error) error {
	if errors.Is(err, errTooDeep) {
		return err
	}
	return fmt.Errorf("%s: %w", name, err)
}

func (t *goType) scalar(src reflect.Value) (record.Value, error) {
	switch t.class {
	case boolClass:
		return record.BoolOf(src.Bool()), nil
	case intClass:
		return record.Int(src.Int()), nil
	case uintClass:
		return number(strconv.FormatUint(src.Uint(), 10))
	case floatClass:
		return float(src.Float(), t.of.Bits())
	case numberClass:
		return number(src.String())
	case stringClass:
		return text(src.String())
	case timeClass:
		return instant(src.Interface().(time.Time))
	}
	// The method may need a pointer, and src may have no address.
	own := reflect.New(t.of)
	own.Elem().Set(src)
	marshalled, err := own.Interface().(encoding.TextMarshaler).MarshalText()
	if err != nil {
		return record.Value{}, err
	}
	return text(string(marshalled))
}

func text(s string) (record.Value, error) {
	if !utf8.ValidString(s) {
		return record.Value{}, fmt.Errorf("%.60q is not valid UTF-8", s)
	}
	return record.TextOf(s), nil
}

func number(spelling string) (record.Value, error) {
	if spelling == "" {
		return record.NullValue(), nil
	}
	return record.ToNumber(record.TextOf(spelling))
}

func float(f float64, bits int) (record.Value, error) {
	if math.IsNaN(f) || math.IsInf(f, 0) {
		return record.Value{}, fmt.Errorf("%v is no number that a record can hold", f)
	}
	if bits == 32 {
		f, _ = strconv.ParseFloat(strconv.FormatFloat(f, 'e', -1, 32), 64) // it was just written
	}
	return record.Float(f)
}

// instant drops the time's zone, which may be that of the machine.
func instant(t time.Time) (record.Value, error) {
	if t.IsZero() {
		return record.NullValue(), nil
	}
	at, ok := record.InstantOf(t)
	if !ok {
		return record.Value{}, fmt.Errorf("%s is outside the years 1678 to 2261", t.UTC().Format(time.RFC3339))
	}
	return record.TimeOf(at), nil
}

// encoder appends the encoding of an extension's result.
type encoder[Out any] func(dst []byte, out Out) ([]byte, error)

func giveValues[Out any](e *Extension) encoder[Out] {
	t, err := readType(reflect.TypeFor[Out](), false)
	e.mistake = errors.Join(e.mistake, err)
	return func(dst []byte, out Out) ([]byte, error) {
		return t.append(dst, reflect.ValueOf(&out).Elem(), nesting{levels: 1})
	}
}

func giveRows[Out any](e *Extension) encoder[Out] {
	t, err := readRecordType(reflect.TypeFor[Out](), false)
	e.mistake = errors.Join(e.mistake, err)
	if t.class != structClass {
		return func(dst []byte, out Out) ([]byte, error) { return t.append(dst, reflect.ValueOf(out), nesting{}) }
	}
	e.Gives = []string{}
	for _, f := range t.fields {
		e.Gives = append(e.Gives, f.name)
	}
	return func(dst []byte, out Out) (_ []byte, err error) {
		row := reflect.ValueOf(&out).Elem()
		for _, f := range t.fields {
			if dst, err = f.append(dst, row.FieldByIndex(f.index), nesting{levels: 1}); err != nil {
				return nil, inField(f.name, err)
			}
		}
		return dst, nil
	}
}
