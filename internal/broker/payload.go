package broker

const (
	// headerRoom is what a message needs besides its data: a subject's worth of headers.
	headerRoom = 2 << 10
	// usualPayload is the default max_payload. What keeps within it can pass to any server.
	usualPayload = 1 << 20
)

// SafeMessageBytes returns the most data that a job's own messages should hold. The server answers in
// base64 for a single message, and an answer over max_payload closes a leaf node's link.
func (c *Conn) SafeMessageBytes() int { return min(c.MaxPayload(), usualPayload)/4*3 - headerRoom }
