//! moonflow inside other agents: Pi and MCP.
