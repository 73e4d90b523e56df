// Package chaos runs real Millrace processes under seeded faults, and checks what they publish against a model.
package chaos
