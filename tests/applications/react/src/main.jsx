import { lazy, Suspense, useEffect, useState } from "react";
import { createRoot } from "react-dom/client";
import { createBrowserRouter, Link, Navigate, NavLink, Outlet, useLoaderData } from "react-router";
import { RouterProvider } from "react-router/dom";

const History = lazy(() => import("./history.jsx"));
const load = (name) => fetch(`/data/${name}.json`).then((response) => response.json());

function Layout() {
  return (
    <>
      <nav>
        <NavLink to="/">Home</NavLink> <NavLink to="/ships">Ships</NavLink>{" "}
        <NavLink to="/history">History</NavLink>
      </nav>
      <main>
        <Suspense fallback={<p>Loading...</p>}>
          <Outlet />
        </Suspense>
      </main>
    </>
  );
}

function Home() {
  return (
    <>
      <h1>The fleet</h1>
      <p>Our ships keep the islands supplied in every season.</p>
      <p>
        An old address still leads to <Link to="/vessels">the vessels</Link>.
      </p>
    </>
  );
}

// Its data comes after the first paint. That of a ship comes before, from the route's loader.
function Ships() {
  const [list, setList] = useState();
  useEffect(() => void load("ships").then(setList), []);
  if (!list) return <p>Loading...</p>;
  return (
    <>
      <title>Ships</title>
      <h1>Ships</h1>
      <p>{list.introduction}</p>
      <ul>
        {list.ships.map(({ id, name }) => (
          <li key={id}>
            <Link to={id}>{name}</Link>
          </li>
        ))}
      </ul>
    </>
  );
}

function Ship() {
  const { name, description } = useLoaderData();
  return (
    <>
      <title>{name}</title>
      <h1>{name}</h1>
      <p>{description}</p>
    </>
  );
}

const router = createBrowserRouter([
  {
    element: <Layout />,
    hydrateFallbackElement: <p>Loading...</p>,
    children: [
      { index: true, element: <Home /> },
      { path: "ships", element: <Ships /> },
      { path: "ships/:id", element: <Ship />, loader: ({ params }) => load(`ships/${params.id}`) },
      { path: "vessels", element: <Navigate to="/ships" replace /> },
      { path: "history", element: <History /> },
      { path: "*", element: <h1>There is no such page</h1> },
    ],
  },
]);

createRoot(document.getElementById("root")).render(<RouterProvider router={router} />);
