package expr

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/riffle/riffle/internal/record"
)

// parseAddress passes over a port and a zone, and reads ::ffff:10.0.0.1 as the IPv4 address that it is.
func parseAddress(v record.Value) (netip.Addr, bool) {
	if v.Kind() != record.Text {
		return netip.Addr{}, false
	}
	s := strings.TrimSpace(v.Str())
	address, err := netip.ParseAddr(s)
	if err != nil {
		withPort, _ := netip.ParseAddrPort(s) // its address is then not valid
		address = withPort.Addr()
	}
	return address.Unmap().WithZone(""), address.IsValid()
}

func parseNetwork(v record.Value) (netip.Prefix, error) {
	if v.Kind() == record.Text {
		if network, err := netip.ParsePrefix(strings.TrimSpace(v.Str())); err == nil {
			const mappedBits = 96
			if network.Addr().Is4In6() && network.Bits() >= mappedBits {
				network = netip.PrefixFrom(network.Addr().Unmap(), network.Bits()-mappedBits)
			}
			return network.Masked(), nil
		}
	}
	if address, ok := parseAddress(v); ok {
		return netip.PrefixFrom(address, address.BitLen()), nil
	}
	return netip.Prefix{}, fmt.Errorf(`%s is not a network, such as "10.0.0.0/8" or "2001:db8::/32"`, record.Describe(v))
}

// eachNetwork visits a list of networks, or one. It leaves out nulls.
func (e *Env) eachNetwork(networks record.Value, visit func(netip.Prefix)) {
	one := func(v record.Value) bool {
		if !v.IsNull() {
			if network, err := parseNetwork(v); err != nil {
				e.Fail(err)
			} else {
				visit(network)
			}
		}
		return e.visit()
	}
	if networks.Kind() != record.List {
		one(networks)
	}
	networks.Elements()(one)
}

// networkSet takes one look-up for each length of prefix, however many networks it has.
type networkSet struct {
	networks map[netip.Prefix]bool
	lengths  []int
}

func (s *networkSet) add(network netip.Prefix) {
	s.networks[network] = true
	if !slices.Contains(s.lengths, network.Bits()) {
		s.lengths = append(s.lengths, network.Bits())
	}
}

func (s *networkSet) contains(address netip.Addr) bool {
	return slices.ContainsFunc(s.lengths, func(bits int) bool {
		if bits > address.BitLen() {
			return false
		}
		return s.networks[netip.PrefixFrom(address, bits).Masked()]
	})
}

func buildInCIDR(c *compiler, args []operand) Eval {
	x, of, isFixed := args[0].eval, args[1].eval, args[1].constant
	fixed := &networkSet{networks: map[netip.Prefix]bool{}}
	c.check(args[1], func(e *Env, v record.Value) { e.eachNetwork(v, fixed.add) })
	unreadable := c.unreadable(func(v record.Value) error { return fmt.Errorf("%s is not an IP address", record.Describe(v)) })
	return func(e *Env) record.Value {
		v, networks := x(e), of(e)
		address, ok := parseAddress(v)
		switch {
		case !ok:
			return unreadable(e, v)
		case networks.IsNull():
			return record.NullValue()
		case isFixed:
			return record.BoolOf(fixed.contains(address))
		}
		inside := false
		e.eachNetwork(networks, func(network netip.Prefix) { inside = inside || network.Contains(address) })
		return record.BoolOf(inside)
	}
}
