// The address says what is shown: #/ for all jobs, #JOB, or #JOB/BATCH.

export function route() {
  const [job, batch = ""] = location.hash.slice(1).split("/");
  return { job, batch };
}

export const linkTo = (job, batch) => (batch ? `#${job}/${batch}` : `#${job}`);
