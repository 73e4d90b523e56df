// What several pages know about jobs.
import { jobPath } from "./api.js";
import { useGrowing } from "./poll.js";

export const hasEnded = (job) => ["finished", "failed", "cancelled"].includes(job.state);
export const isActive = (job) => !hasEnded(job) && job.state !== "paused";

/** Returns a task's stage and partition, which end its identity. */
export function slotOf(task) {
  const [stage, partition] = task.identity.split("/").slice(-2);
  return { stage, partition };
}

export const useHistory = (name, everyMillis) => useGrowing(jobPath(name, "history"), { cursor: "at_millis", keep: 600, everyMillis });

/** Returns the last point of a history. A job that is not at work has none that holds now. */
export const latest = (job, history) => (isActive(job) ? history?.at(-1) : undefined);
