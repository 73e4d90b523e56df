package actors

// TakeEpoch asks for an epoch now, or straight after the one that is under way.
func (c *Coordinator) TakeEpoch() { c.generation.send(c.pid, epochDue{}) }
