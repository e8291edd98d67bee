// Assign a task, record it, and grade it. Set FAIRMARK_URL and a reporter's FAIRMARK_TOKEN, then: npm ci && npm start
import createClient from "openapi-fetch";
import type { paths } from "./fairmark.js";

const fleet = createClient<paths>({
  baseUrl: process.env.FAIRMARK_URL,
  headers: { Authorization: `Bearer ${process.env.FAIRMARK_TOKEN}` },
});

async function answer<T>(call: Promise<{ data?: T; error?: unknown }>): Promise<T> {
  const { data, error } = await call;
  if (data === undefined) throw new Error(JSON.stringify(error));
  return data;
}

await answer(fleet.PUT("/v1/agents/{agent}", { params: { path: { agent: "coder" } }, body: { provider: "anthropic" } }));

const { agent, task_id, reason } = await answer(fleet.POST("/v1/assignments", { body: { task_type: "api" } }));
if (!agent || !task_id) throw new Error(reason);

await answer(fleet.POST("/v1/outcomes", { body: { agent, task_id, outcome: "finished", cost_usd: 0.12 } }));

const standing = await answer(
  fleet.POST("/v1/outcomes/{id}/grade", { params: { path: { id: task_id } }, body: { outcome: "success" } }),
);
console.log(`${standing.agent}: ${standing.graded} graded of ${standing.tasks}`);
