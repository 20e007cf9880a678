package extension

import (
	"encoding"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"reflect"
	"strings"

	"github.com/riffle/riffle/internal/expr"
	"github.com/riffle/riffle/internal/record"
)

// set converts v into dst, which is zero. Null leaves it so.
func (t *goType) set(dst reflect.Value, v record.Value, times expr.TimeReader) error {
	if v.IsNull() {
		return nil
	}
	switch t.class {
	case boolClass:
		dst.SetBool(v.IsTrue())
		return wantKind(v, record.Bool)
	case intClass, uintClass, floatClass, numberClass:
		n, err := record.ToNumber(v)
		if err == nil && !t.setNumber(dst, n) {
			err = fmt.Errorf("%s does not fit the type %s", record.Describe(v), t.of)
		}
		return err
	case stringClass:
		text, err := scalarText(v)
		dst.SetString(text)
		return err
	case textClass:
		text, err := scalarText(v)
		if err != nil {
			return err
		}
		return dst.Addr().Interface().(encoding.TextUnmarshaler).UnmarshalText([]byte(text))
	case timeClass:
		instant, err := times(v)
		dst.Set(reflect.ValueOf(instant.UTC()))
		return err
	case anyClass:
		dst.Set(reflect.ValueOf(plain(v)))
		return nil
	case pointerClass:
		dst.Set(reflect.New(t.element.of))
		return t.element.set(dst.Elem(), v, times)
	case listClass:
		return t.setList(dst, v, times)
	}
	return t.setObject(dst, v, times)
}

func wantKind(v record.Value, kind record.Kind) error {
	if v.Kind() != kind {
		return fmt.Errorf("%s is %s, not %s", record.Describe(v), v.Kind().WithArticle(), kind.WithArticle())
	}
	return nil
}

// scalarText returns v as text functions see it.
func scalarText(v record.Value) (string, error) {
	switch v.Kind() {
	case record.Text:
		return strings.Clone(v.Str()), nil
	case record.List, record.Object:
		return "", wantKind(v, record.Text)
	}
	return string(record.AppendText(nil, v)), nil
}

func (t *goType) setNumber(dst reflect.Value, n record.Value) (fits bool) {
	switch t.class {
	case intClass:
		whole, ok := n.Int64()
		dst.SetInt(whole)
		return ok && !dst.OverflowInt(whole)
	case uintClass:
		whole, ok := toUint64(n)
		dst.SetUint(whole)
		return ok && !dst.OverflowUint(whole)
	case floatClass:
		dst.SetFloat(n.Float64())
		return !math.IsInf(dst.Float(), 0)
	}
	spelling := n.String()
	if spelling[0] == '"' {
		spelling = n.Shortest().String()
	}
	dst.SetString(spelling)
	return true
}

func toUint64(n record.Value) (uint64, bool) {
	if whole, ok := n.Int64(); ok {
		return uint64(whole), whole >= 0
	}
	exact := n.Rat()
	return exact.Num().Uint64(), exact.IsInt() && exact.Num().IsUint64()
}

func (t *goType) setList(dst reflect.Value, v record.Value, times expr.TimeReader) error {
	if err := wantKind(v, record.List); err != nil {
		return err
	}
	var n int
	for rest := v.Str(); rest != ""; rest = record.Skip(rest) {
		n++
	}
	if dst.Kind() == reflect.Slice {
		dst.Set(reflect.MakeSlice(t.of, n, n))
	} else if n != dst.Len() {
		return fmt.Errorf("%s does not fit the type %s", record.Describe(v), t.of)
	}
	for i, rest := 0, v.Str(); i < n; i++ {
		v, rest = record.Decode(rest)
		if err := t.element.set(dst.Index(i), v, times); err != nil {
			return fmt.Errorf("element %d: %w", i, err)
		}
	}
	return nil
}

func (t *goType) setObject(dst reflect.Value, v record.Value, times expr.TimeReader) error {
	if err := wantKind(v, record.Object); err != nil {
		return err
	}
	if t.class == structClass {
		for _, f := range t.fields {
			if err := f.set(dst.FieldByIndex(f.index), v.Field(f.name), times); err != nil {
				return fmt.Errorf("%s: %w", f.name, err)
			}
		}
		return nil
	}
	dst.Set(reflect.MakeMap(t.of))
	for name, v := range v.Fields() {
		element := reflect.New(t.element.of).Elem()
		if err := t.element.set(element, v, times); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		dst.SetMapIndex(reflect.ValueOf(strings.Clone(name)).Convert(t.of.Key()), element)
	}
	return nil
}

// plain returns v for an interface. A number that JSON cannot spell, such as 007, is a string, as in results.
func plain(v record.Value) any {
	switch v.Kind() {
	case record.Bool:
		return v.IsTrue()
	case record.Number:
		if spelling := v.String(); spelling[0] != '"' {
			return json.Number(spelling)
		}
		return string(record.AppendText(nil, v))
	case record.Time:
		return v.Instant().UTC()
	case record.Text:
		return strings.Clone(v.Str())
	case record.List:
		list := []any{}
		for element := range v.Elements() {
			list = append(list, plain(element))
		}
		return list
	case record.Object:
		object := map[string]any{}
		for name, field := range v.Fields() {
			object[strings.Clone(name)] = plain(field)
		}
		return object
	}
	return nil
}

// decoder converts an extension's input to its Go type.
type decoder[In any] []goField

func takeArguments[In any](e *Extension) decoder[In] {
	fields, err := newTypeReader(true).arguments(reflect.TypeFor[In]())
	e.takes(fields, err)
	return fields
}

func takeRecords[In any](e *Extension) decoder[In] {
	t, err := readRecordType(reflect.TypeFor[In](), true)
	if t.class == mapClass && err == nil {
		return decoder[In]{{goType: t}}
	}
	e.takes(t.fields, err)
	return t.fields
}

func (e *Extension) takes(fields []goField, mistake error) {
	e.mistake, e.Takes = errors.Join(e.mistake, mistake), []Parameter{}
	if mistake == nil {
		for _, f := range fields {
			e.Takes = append(e.Takes, Parameter{f.name, f.nullable()})
		}
	}
}

func (t decoder[In]) take(in Input) (In, error) {
	var value In
	whole := reflect.ValueOf(&value).Elem()
	for i, f := range t {
		var v record.Value
		v, in.Values = record.Decode(in.Values)
		dst := whole
		if f.index != nil {
			dst = whole.FieldByIndex(f.index)
		}
		switch err := f.set(dst, v, in.Times); {
		case err == nil:
		case f.name != "":
			return value, fmt.Errorf("%s: %w", f.name, err)
		case len(t) > 1:
			return value, fmt.Errorf("argument %d: %w", i+1, err)
		default:
			return value, err
		}
	}
	return value, nil
}

// RowReader returns a function that converts a job's rows to a struct or a map.
func RowReader[Row any]() (func(record.Value) (Row, error), error) {
	t, err := readRecordType(reflect.TypeFor[Row](), true)
	times := expr.Options{}.TimeReader()
	return func(v record.Value) (row Row, err error) {
		err = t.set(reflect.ValueOf(&row).Elem(), v, times)
		return row, err
	}, err
}
