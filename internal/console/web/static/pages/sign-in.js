import { html, useState } from "../lib/preact.js";
import { Button, Field, Form } from "../components/controls.js";
import { Failure } from "../components/feedback.js";
import { Brand } from "../components/frame.js";
import { signIn } from "../core/api.js";
import { useAction } from "../core/poll.js";
import { useTitle } from "../core/route.js";

export function SignInPage() {
  useTitle("Sign in");
  const [token, setToken] = useState("");
  const { run, busy, error } = useAction();
  const hint = html`<code>millrace secret --token FILE</code> prints it. It is kept until this tab is closed.`;
  return html`
    <main class="sign-in">
      <${Brand} />
      <${Form} class="card body" onSubmit=${() => run(() => signIn(token.trim()))}>
        <h1>Sign in</h1>
        <${Field} label="Token" type="password" autofocus required hint=${hint} value=${token} onValue=${setToken} />
        <${Failure} error=${error?.status === 401 ? new Error("That is not this cluster's token.") : error} />
        <${Button} type="submit" look="primary" busy=${busy}>Sign in<//>
      <//>
    </main>
  `;
}
