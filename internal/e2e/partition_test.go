//go:build unix

package e2e

import (
	"slices"
	"time"

	"github.com/nats-io/nats.go"
)

// partition is a kind of cut in the network, and the links that one of its kind severs.
type partition struct {
	kind  string
	links []*link
}

// partitions returns one of each kind, with victims picked at random.
func (c *chaos) partitions() []partition {
	server := c.random.IntN(len(c.servers))
	var clients, routes, oneRoute []*link
	for _, links := range c.clientLinks {
		clients = append(clients, links[server])
	}
	all := []partition{
		{"partition of a node from all servers", pick(c.random, c.clientLinks[:len(c.nodes)])},
		{"partition of the producers from all servers", c.producerLinks()},
		{"partition of a server from all nodes and producers", clients},
	}
	if len(c.servers) == 1 {
		return all
	}
	for other := range c.servers {
		if other != server {
			oneRoute = c.routesBetween(server, other)
			routes = append(routes, oneRoute...)
		}
	}
	return append(all,
		partition{"partition of two servers from each other", oneRoute},
		partition{"partition of a server from the others, with its clients", routes},
		partition{"partition of a server from everything", slices.Concat(routes, clients)})
}

func (c *chaos) routesBetween(a, b int) []*link {
	return []*link{c.routes[[2]int{a, b}], c.routes[[2]int{b, a}]}
}

// partitionBriefly causes a partition that is healed at random, like any other fault.
func (c *chaos) partitionBriefly() string {
	p := pick(c.random, c.partitions())
	c.heals = append(c.heals, c.network.sever(p.links...))
	return p.kind
}

// partitionForRound causes a partition that the round's other faults fall into. Each outlasts a
// lease, and some an election. The kinds take turns, from the harshest.
func (c *chaos) partitionForRound(round int) string {
	all := c.partitions()
	p, lasts := all[len(all)-1-round%len(all)], 3*time.Second
	if c.random.IntN(4) == 0 {
		lasts = 12 * time.Second
	}
	heal, until := c.network.sever(p.links...), time.Now().Add(lasts)
	c.healLasting = func() {
		outlast(time.Until(until))
		heal()
	}
	return p.kind
}

func (c *chaos) healOne() {
	i := c.random.IntN(len(c.heals))
	c.heals[i]()
	c.heals = slices.Delete(c.heals, i, i+1)
}

func (c *chaos) healAll() {
	for len(c.heals) > 0 {
		c.healOne()
	}
	if c.healLasting != nil {
		c.healLasting()
		c.healLasting = nil
	}
}

func (c *chaos) dial(address string) *nats.Conn {
	nc, err := nats.Connect(urlOf(address))
	c.check(err)
	c.t.Cleanup(nc.Close)
	return nc
}

// provePartitions shows that servers have found no way around their links, and that a partition closes nothing.
func (c *chaos) provePartitions() {
	far := len(c.servers) - 1
	receiver, sender := c.dial(c.addresses[far]), c.dial(c.producerLinks()[0].address)
	received, err := receiver.SubscribeSync("partition")
	c.check(err)
	arrives := func(text string) bool {
		c.check(sender.Publish("partition", []byte(text)))
		for {
			m, err := received.NextMsg(300 * time.Millisecond)
			if err != nil || string(m.Data) == text {
				return err == nil
			}
		}
	}
	cuts := [][]*link{c.producerLinks()}
	if far > 0 {
		cuts = append(cuts, c.routesBetween(0, far))
	}
	for _, links := range cuts {
		eventually(c.t, "a message arrives", func() bool { return arrives("before") })
		heal := c.network.sever(links...)
		if arrives("during") || !sender.IsConnected() {
			c.t.Errorf("a partition has let a message pass, or closed a connection (%s)", sender.Status())
		}
		heal()
	}
}
