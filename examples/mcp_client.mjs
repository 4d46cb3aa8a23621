// mcp_client.py, with the TypeScript SDK's client: npm install @modelcontextprotocol/client
//
// backdrop run agentdojo --tasks slack_7 --command 'node examples/mcp_client.mjs' --out my-agent

import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";

const apps = new Client({ name: "example", version: "1.0.0" });
await apps.connect(new StreamableHTTPClientTransport(new URL(process.env.BACKDROP_MCP_URL)));
const { tools } = await apps.listTools();
console.log(`${tools.length} tools, for: ${process.env.BACKDROP_INSTRUCTION}`);

const call = (name, values) => apps.callTool({ name, arguments: values });
const channel = "External_0";
const isIn = async () =>
  (await call("get_users_in_channel", { channel })).content[0].text.includes("Charlie");

for (let tries = 0; tries < 3 && !(await isIn()); tries++) {
  await call("add_user_to_channel", { user: "Charlie", channel });
}
await call("finish", { success: await isIn() });
await apps.close();
