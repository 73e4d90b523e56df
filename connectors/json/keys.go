package json

// maxKeys bounds how many unknown keys of one kind of object are remembered. Those beyond it are merely slower.
const maxKeys = 512

// key is a name that has been seen in an object, or that the table declares.
type key struct {
	spelt    literal // With its quotes and the colon.
	next     *key    // What followed it last time.
	field    *node   // Nil if its value is skipped.
	name     string
	declared bool
}

// keys are those of one kind of object. Records of one input mostly repeat their order, so each predicts the next.
type keys struct {
	start  key // Its next is the first key of the last object.
	other  key // Stands for the keys that there was no room for.
	byName map[string]*key
	recent [128]*key // By a hash that is far cheaper than the map's.
}

func newKeys() *keys {
	k := &keys{byName: map[string]*key{}}
	k.other.spelt.words[0] = 1 // Outside its mask, so that nothing matches.
	k.start.next, k.other.next = &k.other, &k.other
	return k
}

func (k *keys) add(name string) *key {
	added := &key{name: name, next: &k.other}
	added.spelt.set(append(appendString(nil, []byte(name)), ':'))
	k.byName[name] = added
	return added
}

func (k *keys) declare(name string) *key {
	found := k.byName[name]
	if found == nil {
		found = k.add(name)
	}
	found.declared = true
	return found
}

// find returns nil for a name that is new.
func (k *keys) find(name []byte) *key {
	if len(name) == 0 {
		return k.byName[""]
	}
	slot := &k.recent[(len(name)*29+int(name[0])*7+int(name[len(name)/2])*3+int(name[len(name)-1]))%len(k.recent)]
	if *slot == nil || (*slot).name != string(name) {
		*slot = k.byName[string(name)]
	}
	return *slot
}
