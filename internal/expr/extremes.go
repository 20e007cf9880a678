package expr

import "github.com/riffle/riffle/internal/record"

// extreme keeps the first of some values that is not null, in the order of their keys. Of values that tie it is the smaller.
type extreme struct {
	descending bool
	value, key record.Value
}

func (x *extreme) offer(e *Env, order *Order, v record.Value) {
	key, err := order.Key(v)
	if err != nil {
		e.Fail(err)
	}
	if v.IsNull() {
		return
	}
	if key.Kind() == record.Number {
		v = v.Shortest()
	}
	if c := CompareKeys(key, x.key, x.descending); x.value.IsNull() || c < 0 || c == 0 && record.Compare(v, x.value) < 0 {
		x.value, x.key = v, key
	}
}

// extremeOfArguments builds greatest or least.
func extremeOfArguments(greatest bool) builder {
	return func(c *compiler, args []operand) Eval {
		all := &Node{Op: OpFirst}
		for _, arg := range args {
			all.Args = append(all.Args, arg.node)
		}
		order, values := c.orderOf(all), evals(args)
		return func(e *Env) record.Value {
			best := extreme{descending: greatest}
			for _, value := range values {
				best.offer(e, order, value(e))
			}
			return present(best.value)
		}
	}
}

// extremeOfList builds list_max or list_min.
func extremeOfList(greatest bool) builder {
	return func(c *compiler, args []operand) Eval {
		order, list := c.orderOf(args[0].node), args[0].eval
		return func(e *Env) record.Value {
			v := list(e)
			if v.Kind() != record.List {
				return e.wrongKind(v, "a list")
			}
			best := extreme{descending: greatest}
			for element := range v.Elements() {
				if !e.visit() {
					break
				}
				best.offer(e, order, element)
			}
			return present(best.value)
		}
	}
}
