"""Lists the commands of Kiro's that Hookline lacks, each with the nearest thing that it has."""

KIRO_ONLY_COMMANDS = {
    "changelog": "/help lists what this release can do.",
    "config": "/context, /agent list, /mcp, /powers and /hooks show what is loaded.",
    "diagram": "/copy copies the last answer, so that you can paste it into a Mermaid viewer.",
    "experiment": "/settings lists all that can be switched on.",
    "feedback": "/transcript save FILE writes the session to a file that you can share.",
    "fullscreen": "/transcript shows the whole session.",
    "guide": "/help lists the commands and keys.",
    "issue": "/transcript save FILE writes the session to a file for a bug report.",
    "logdump": "/chat save PATH writes this session's log to a file.",
    "memories": "Steering files last between sessions, and /context shows those in use.",
    "permissions": "/tools shows and changes what runs unasked.",
    "spawn": "/chat new starts another session, and the agent can hand work to a subagent.",
    "stats": "/usage shows the tokens used and their cost.",
    "theme": "The colours are your terminal's own, and /settings lists what can be changed.",
    "verbosity": "/transcript shows every tool's output.",
    "voice": "/editor writes a long message in your editor.",
    "workflow": "/spec plans a feature and carries out its tasks.",
}
