package record_test

import (
	"testing"

	"github.com/riffle/riffle/internal/record"
)

func TestShapePlacesColumnsAmongFields(t *testing.T) {
	type columns = []record.Column
	fields := record.AppendField(record.AppendField(nil, "a", record.Int(1)), "b", record.Int(2))
	row := []record.Value{record.ObjectOf(string(fields)), record.TextOf("new"), {}}
	for want, shape := range map[string]record.Shape{
		`{}`:                         {Object: record.NoSlot},
		`{"x":"new","y":null}`:       {Object: record.NoSlot, Leading: columns{{Name: "x", Slot: 1}}, Trailing: columns{{Name: "y", Slot: 2}}},
		`{"a":1,"b":2}`:              {},
		`{"b":"new","a":1}`:          {Leading: columns{{Name: "b", Slot: 1}}},
		`{"a":"new","b":2,"z":null}`: {Trailing: columns{{Name: "z", Slot: 2}, {Name: "a", Slot: 1}}},
	} {
		object, _ := record.Decode(string(shape.AppendObject(nil, row)))
		if got := string(shape.AppendJSON(nil, row)); got != want || object.String() != want {
			t.Errorf("got %s as JSON and %s as an object, want %s", got, object, want)
		}
	}
}
